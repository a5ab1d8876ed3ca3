"""The same three questions, put to DoWhy's `gcm` with its defaults."""

import warnings


def fitted(usual, arrows):
    """Return an invertible model with automatically chosen mechanisms."""
    import networkx as nx
    from dowhy import gcm

    warnings.simplefilter("ignore")
    gcm.config.disable_progress_bars()
    gcm.config.set_default_n_jobs(1)
    gcm.util.general.set_random_seed(0)
    model = gcm.InvertibleStructuralCausalModel(nx.DiGraph(arrows))
    gcm.auto.assign_causal_mechanisms(model, usual)
    gcm.fit(model, usual)
    return model


def row_cause(model, row, outcome):
    """Return the column with the largest share of the row's outlier score."""
    from dowhy import gcm

    scores = gcm.attribute_anomalies(model, outcome, row)
    return max(scores, key=lambda name: scores[name][0])


def shift_cause(model, usual, rows, outcome):
    """Return the column with the largest share of the change in the outcome's distribution."""
    from dowhy import gcm

    scores = gcm.distribution_change(model, usual, rows, outcome)
    return max(scores, key=scores.get)


def intrinsic_shares(model, outcome):
    """Return each column's share of the outcome's variance."""
    from dowhy import gcm

    parts = gcm.intrinsic_causal_influence(model, outcome)
    return {name: part / sum(parts.values()) for name, part in parts.items()}
