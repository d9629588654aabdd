"""What to drop, curve and cross: a screen of SHAP values, and the tests on the outcome that give verdicts."""
