-- A pricing rule, as a customer might write one. Prices are in cents.
-- moonpen run --json --input examples/order.json examples/order.lua
local subtotal = 0
for _, item in ipairs(input.items) do
  subtotal = subtotal + item.price * item.count
end
local discount = subtotal >= 5000 and subtotal // 10 or 0
return { customer = input.customer, subtotal = subtotal, discount = discount, total = subtotal - discount }
