# A tree trained on the wine data that scikit-learn bundles (Forina et al., UCI)

data wines = "sklearn:wine"
features from wines: real

model cultivar = train(tree, wines, max_depth = 3)

instance F = wines[0]
instance CE where cultivar(CE) != cultivar(F)

query path:    rule cultivar(F) expect count = 1
query why:     abduce cultivar(F) with minimal = cardinality expect status = solved
query others:  project CE expect status = solved
query nearest: minimize l1(F, CE) with distinct = rule, limit = 3 expect count = 3
