# Reason codes and recourse for each declined applicant

use "common.xpl"

group affordability = {income, debt}
group stability = {years_employed, housing}

instance F = applicants[0..11] where current(F) = bad
instance CE where decision(CE) = accept

feasibility {
  same(F, CE: sex, housing, years_employed, late_payments)
  CE.income <= 1.5 * F.income
}

query codes:    abduce current(F) with grouped = [affordability, stability], ranked = true
query recourse: minimize l1(F, CE)
