# REASONX's under-specified instance: a region of people, and the region of their contrasts
#
# Section 4 of State, Ruggieri and Turini, 2023. The tree is made to give the paper's answer.

feature age:          int in 17..90
feature capitalloss:  real in 0..5000
feature hoursperweek: real in 1..99

model m = tree { if hoursperweek >= 40 then 0 else 1 }

instance F = {age: 30} where m(F) = 1 and F.capitalloss >= 1000
instance CE where m(CE) = 0

feasibility {
  F.age <= CE.age
  CE.capitalloss >= F.capitalloss + 500
}

# CE.age >= 30 and CE.capitalloss >= 1500 follow from the constraints, and the rest from the tree.
query contrasts: project CE
  expect count = 1, size = 3

query closest: minimize l1(F, CE)
  expect value = 0.1
