"""Jobs of any size that a careless rewriter takes quadratic time over.

Each function says what the trap is. `SIZES` has the smaller of the two sizes that it is timed at.
"""

from shapes import joins, own_rules, tools, weights

SIZES = joins.SIZES | weights.SIZES | own_rules.SIZES | tools.SIZES
