"""Runs a customer's rule on a batch of orders, spread over Dask's worker processes."""

import dask.bag

import moonpen

RULE = """
local order = ...
while order.id == 13 do end -- A bug, which must cost this order and no other.
return order.total >= 500 and 50 or 0
"""


def discount(order: dict[str, int], rule: moonpen.Program, limits: moonpen.Limits) -> int | moonpen.Error:
    """Each order gets a fresh sandbox. The rule, the limits and any error travel as pickles."""
    try:
        return int(moonpen.Sandbox(limits=limits, preset="minimal").run(rule, order))
    except moonpen.Error as error:
        return error


def main() -> None:
    orders = [{"id": number, "total": number} for number in range(1000)]
    rule, limits = moonpen.Program(RULE, "discount.lua"), moonpen.Limits(fuel=1e5, memory=2**20)
    bag = dask.bag.from_sequence(orders, npartitions=8).map(discount, rule, limits)
    results = bag.compute(scheduler="processes", num_workers=2)

    amounts = [result for result in results if isinstance(result, int)]
    print(f"{len(amounts)} orders got {sum(amounts)} in discounts")
    for order, result in zip(orders, results, strict=True):
        if isinstance(result, moonpen.Error):
            print(f"order {order['id']}: {result.code} ({result.budget})")


if __name__ == "__main__":
    main()
