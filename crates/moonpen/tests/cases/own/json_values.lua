-- What json.decode and json.encode make of good input.
local function same(text, canonical)
  local again = json.encode(json.decode(text))
  assert(again == (canonical or text), again:sub(1, 200))
end
same '[]'; same '{}'; same '[[],{},[{}],{"a":[]}]'; same 'null'; same '[null,true,false,null]'; same '""'
same '{"z":1,"a":2,"m":{"y":null,"":0},"1":3}'
same('\u{feff} \t\r\n[ 1 , { "a" : [ ] } ]\n', '[1,{"a":[]}]')
same('{"a":1,"b":2,"a":3}', '{"a":3,"b":2}')

same '[0,-1,9223372036854775807,-9223372036854775808,999999999999999999,1.0,-0.0,0.1,5e-324]'
assert(math.type(json.decode "1") == "integer" and math.type(json.decode "1.0") == "float")
assert(json.decode "1E+2" == 100 and math.type(json.decode "1e2") == "float")
assert(json.decode "9223372036854775808" == 2 ^ 63 and 1 / json.decode "-0" < 0 and json.decode "1e-999" == 0)
assert(json.decode "9007199254740993.0000000000000000000001" == 2 ^ 53 + 2)
math.randomseed(3)
for _ = 1, 200 do
  local float = math.ldexp(math.random() - 0.5, math.random(-1070, 1023))
  local back = json.decode(json.encode(float))
  assert(back == float and math.type(back) == "float")
end

assert(json.decode [["\"\\\/\b\f\n\r\t\u0000\u00e9\u20AC\ud83d\uDE00"]] == '"\\/\b\f\n\r\t\0é€😀')
assert(json.encode '"\\/\b\f\n\r\t\0\31\127é😀' == [["\"\\/\b\f\n\r\t\u0000\u001f]] .. '\127é😀"')
for length = 0, 17 do
  local padding = ("x"):rep(length)
  same('["' .. padding .. 'é\\n' .. padding .. '","' .. padding .. '"]')
end
-- Long strings are read in pieces, which may end within a character.
for padding = 0, 3 do
  local long = ("x"):rep(padding) .. ("😀"):rep(17000) .. "\\t"
  same('{"' .. long .. '":"' .. long .. '"}')
end

for _, count in ipairs { 63, 64, 65, 128, 129, 2100 } do
  local items, fields = {}, {}
  for i = 1, count do items[i], fields[i] = i, '"key' .. count - i .. '":[' .. i .. "]" end
  same("[" .. table.concat(items, ",") .. "]")
  local text = "{" .. table.concat(fields, ",") .. "}"
  same(text)
  local object = json.decode(text)
  for i = 1, count do assert(object["key" .. count - i][1] == i) end
end
same(("["):rep(1000) .. ("]"):rep(1000))
same((" "):rep(20000) .. "1" .. (" "):rep(8192), "1")

local list = json.decode "[1,null]"
assert(#list == 2 and list[2] == json.null and type(json.null) == "userdata" and tostring(json.null) == "null")
table.remove(list); table.remove(list)
assert(json.encode(list) == "[]" and json.encode {} == "{}" and json.encode(nil) == "null")
assert(json.encode { json.array(), json.array { 1 }, json.array(list) } == "[[],[1],[]]")
assert(not pcall(json.array, setmetatable({}, {})))

local backwards, shared = {}, { 1 }
for i = 5, 1, -1 do backwards[i] = i end
assert(json.encode(backwards) == "[1,2,3,4,5]" and json.encode { shared, shared } == "[[1],[1]]")
assert(json.encode(setmetatable({ own = 1 }, { __index = { inherited = 2 }, __len = error })) == '{"own":1}')
return true
