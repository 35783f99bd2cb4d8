"""From a history to factors, outcomes and covariates."""
