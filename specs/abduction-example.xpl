# Example 1 of the abduction paper: one prediction with two minimal explanations
#
# Ignatiev, Narodytska and Marques-Silva, "Abduction-Based Explanations for Machine Learning
# Models", AAAI 2019.

feature i1: int
feature i2: int

model m = tree { if i1 > 0 or i2 > 0 then 1 else 2 }

instance F = {i1: 3, i2: 2}

# Algorithm 1 keeps whichever feature it tries to drop last.
query second: abduce m(F) with order = [i1, i2] expect size = 1
query first:  abduce m(F) with order = [i2, i1] expect size = 1

# Algorithm 2 finds the smallest, and here there are two.
query smallest: abduce m(F) with minimal = cardinality, limit = all
  expect count = 2, size = 1
