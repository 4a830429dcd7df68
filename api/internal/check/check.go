// Package check holds the validation rules that several kinds share.
package check

import (
	"crypto/x509"
	"strconv"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Metadata checks the labels and annotations under path.
func Metadata(labels, annotations map[string]string, path *field.Path) field.ErrorList {
	return append(metavalidation.ValidateLabels(labels, path.Child("labels")),
		apivalidation.ValidateAnnotations(annotations, path.Child("annotations"))...)
}

// Percent returns the number in a value such as "25%", and whether it is one from 1 to 99.
func Percent(value intstr.IntOrString) (int64, bool) {
	digits, found := strings.CutSuffix(value.StrVal, "%")
	percent, err := strconv.ParseInt(digits, 10, 64)
	return percent, value.Type == intstr.String && found && err == nil && percent >= 1 && percent <= 99
}

// CountOrPercent accepts a number from 1 up, or a percentage from 1% to 99%.
func CountOrPercent(value intstr.IntOrString, path *field.Path) field.ErrorList {
	if _, isPercent := Percent(value); isPercent || value.Type == intstr.Int && value.IntVal >= 1 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, value.String(), "must be a number from 1 up, or a percentage from 1% to 99%")}
}

// Certificates accepts nothing, or PEM that holds a certificate.
func Certificates(pem []byte, path *field.Path) field.ErrorList {
	if len(pem) == 0 || x509.NewCertPool().AppendCertsFromPEM(pem) {
		return nil
	}
	return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "must be the base64 of one or more PEM certificates")}
}

// Format turns the complaints of one of Kubernetes' format checks into errors.
func Format(value string, complaints func(string) []string, path *field.Path) (errs field.ErrorList) {
	for _, complaint := range complaints(value) {
		errs = append(errs, field.Invalid(path, value, complaint))
	}
	return errs
}
