"""The typed, immutable core: domains, formulas, models, problems and their evaluator."""
