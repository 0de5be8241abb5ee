# The credit dialogue of REASONX, one query for each turn
#
# State, Ruggieri and Turini, "Declarative Reasoning on Explanations Using Constraint Logic
# Programming", 2023. The paper gives the dialogue but not its tree; this one fits every answer.

feature age:    int in 18..80
feature income: real in 0..200000 step 0.01
feature amount: real in 1000..50000
feature lease:  nominal {open, repaid}

model bank = tree {
  if income >= 60000 then approve [0.95]
  else if lease = repaid then approve [0.8]
  else if age >= 45 then approve [0.7]
  else deny [0.9]
}

distance effort(a, b) = l0(a, b: nominal) + l1(a, b: numeric)

# The applicant asks for the rule behind the denial.
instance F = {age: 35, income: 40000, amount: 12000, lease: open}

query denial: rule bank(F)
  expect count = 1

# Then for the two smallest changes that bring approval, with a credit of at least 10,000.
instance CE where bank(CE) = approve
feasibility { same(F, CE: income) }
consistency { CE.amount >= 10000 }

query options: minimize effort(F, CE) with distinct = rule, limit = 2
  expect count = 2, value = 10/62

# Getting older is a strange option. Is anyone with this profile, aged 35 or less, approved?
instance Young = {income: 40000, lease: open} where Young.age <= 35 and Young.amount >= 10000

query young: project Young where bank(Young) = approve
  expect status = infeasible

# Nobody is. What is the least change for that profile? Only a greater age.
instance Older where bank(Older) = approve and same(Young, Older: income, lease)

query reversal: minimize effort(Young, Older)
  expect size = 1, value = 10/62

query ages: project Older.age
  expect count = 1
