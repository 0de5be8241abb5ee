# A ReLU network trained on the Wisconsin breast cancer data (Wolberg, Street and Mangasarian, UCI)

data tumours = "sklearn:breast_cancer"
features from tumours: real

model net = train(network, tumours, hidden_layer_sizes = [8])

instance F = tumours[0..2]
instance CE where net(CE) != net(F)

query why:     abduce net(F) expect status = solved
query nearest: minimize l1(F, CE) expect status = solved
query fewest:  minimize l0(F, CE) + l1(F, CE) expect status = solved
