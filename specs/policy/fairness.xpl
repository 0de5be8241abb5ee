# Sex plays no part, and the knock-out rule has no exception

use "common.xpl"

instance A
instance B

query sex:       verify decision(A) = decision(B) where same(A, B except sex)
query knock_out: verify decision(A) = decline where A.late_payments >= 4
