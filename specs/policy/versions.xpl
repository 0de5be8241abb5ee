# The current model against the previous one

use "common.xpl"

instance A

# They agree on the clear cases.
query strong: verify current(A) = good and previous(A) = good
  where A.income >= 90000 and A.debt <= 20000 and A.late_payments = 0

# Which late payers does the current model newly trust?
query newly_good: project A.late_payments
  where current(A) = good and previous(A) = bad and A.income <= 40000
  with support = applicants

# Advice that holds whichever of the two is deployed.
instance F = applicants[5]
instance CE where current(CE) = good and previous(CE) = good

query robust: minimize l1(F, CE) where same(F, CE except income, debt)
