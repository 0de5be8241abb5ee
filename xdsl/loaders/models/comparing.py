def compare(saved, estimator):
    pass
