# What the policy suite shares: boosted models, and generated applicants

feature income:         int in 10000..150000 step 100
feature debt:           int in 0..80000 step 100
feature years_employed: int in 0..40 or missing
feature late_payments:  int in 0..6
feature housing:        nominal {rent, own, family}
feature sex:            nominal {female, male}

data applicants = "applicants.csv" target outcome

model current = load("current.json")
model previous = load("previous.json")

# The decision is the score behind a knock-out rule and a cut-off.
model decision = tree {
  if late_payments >= 4 then decline
  else if prob(current, bad) > 0.4 then decline
  else accept
}
