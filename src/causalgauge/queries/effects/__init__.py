"""Effects in the columns' own units: identification, estimation and counterfactual rows."""
