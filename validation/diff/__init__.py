"""Which step of a compilation changed the values, and whether it was entitled to.

`plans` finds the steps, `runner` shares them out, and `judge` gives each its verdict:

1. Sizes come from `settings` or, for a body of a PyPTO program, from `program` and `states`.
2. At each setting, `proof` runs both graphs on `fingerprints`.
3. Where those differ, `search` makes inputs, and `contracts` says if a difference is allowed.
4. `evidence`, `report`, `page` and `shrinking` show what was found.
"""
