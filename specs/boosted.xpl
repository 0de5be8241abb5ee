# A boosted model with a category and missing values, loaded from xpl's JSON

use "policy/common.xpl"

instance F = {
  income: 42000, debt: 31000, years_employed: missing, late_payments: 1, housing: rent, sex: female
}
instance CE where current(CE) = good
feasibility { same(F, CE: sex, years_employed, late_payments) }

query why:     abduce current(F) with inflate = true expect status = solved
query options: minimize l1(F, CE) with limit = 3 expect status = solved
