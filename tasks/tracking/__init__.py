"""What an audit shows in MLflow and Prefect, and how far it has come."""
