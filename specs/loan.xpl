# A first look: why a loan was denied, and what would change that

feature age:    int in 18..80
feature income: real in 0..200000 step 0.01
feature lease:  nominal {open, repaid}

model bank = tree {
  if income > 60000 then approve
  else if lease = repaid and age >= 25 then approve
  else deny
}

instance F = {age: 35, income: 40000, lease: open}
instance CE where bank(CE) = approve
feasibility { CE.age >= F.age }

query why:     abduce bank(F)
query options: project CE
query nearest: minimize l1(F, CE) with limit = 2
