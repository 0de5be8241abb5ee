# More income never hurts, and more debt never helps

use "common.xpl"

instance A
instance B

query income: verify score(current(B), good) >= score(current(A), good)
  where same(A, B except income) and B.income >= A.income

query debt: verify decision(B) = accept implies decision(A) = accept
  where same(A, B except debt) and B.debt >= A.debt
