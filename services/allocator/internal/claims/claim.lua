-- KEYS: the pin, then the locks.
-- ARGV: the owner, the locks' lifetime, the pin's lifetime (0 if there is no key), the pin to replace, then the pins.
-- Returns the pin that is already there, or the position of the choice that was won, or -1.
local owner, keyed = ARGV[1], ARGV[3] ~= '0'

if keyed then
  local pin = redis.call('GET', KEYS[1])
  if pin and pin ~= ARGV[4] then
    return pin
  end
end

local won = -1
if #KEYS == 1 and #ARGV > 4 then
  won = 0
end
for i = 2, #KEYS do
  local holder = redis.call('GET', KEYS[i])
  if not holder or holder == owner then
    redis.call('SET', KEYS[i], owner, 'PX', ARGV[2])
    won = i - 2
    break
  end
end

if keyed and won >= 0 then
  redis.call('SET', KEYS[1], ARGV[5 + won], 'PX', ARGV[3])
elseif keyed then
  redis.call('DEL', KEYS[1])
end
return won
