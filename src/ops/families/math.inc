FAMILY(bitwise)
FAMILY(cumulative)
FAMILY(ranking)
