-- An error names the last operand of `and` or `or` when no other can be the result.
for _, expression in ipairs {
  "(x and nil or y) + 1", "(x and false or t.field) .. ''", "((x or 1) and y).z", "(x and nil or t)()",
  "(x and (x and nil) or y) + 1", "(x and nil or (x and nil or y)) + 1", "(x or y) + 1", "(x and 1 or y) + 1",
  "(x and nil or x or y) + 1", "(n and y) + 1", "(n + 1 and y) + 1", "((x or k) and y) + 1",
} do
  print(expression, pcall(load("local t, n, k <const> = {}, 1, 2 return " .. expression, "=case")))
end
