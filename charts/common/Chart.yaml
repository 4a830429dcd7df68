apiVersion: v2
name: common
description: The templates that Stadion's charts share.
type: library
version: 0.1.0
