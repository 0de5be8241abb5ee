# Which pixels make a 3? The order of Algorithm 1 decides which explanation comes out
#
# The 8 × 8 digits that scikit-learn bundles (Alpaydin and Kaynak, UCI).

data digits = "sklearn:digits" where target in {1, 3}
features from digits: real in 0..16

model net = train(network, digits, hidden_layer_sizes = [10])

instance F = digits[1]

# Drop pixels from the top left, so that those at the bottom are kept.
query by_position: abduce net(F) with order = declared expect status = solved

# Drop the dark pixels first, so that the stroke is kept.
query by_brightness: abduce net(F) with order = F expect status = solved
