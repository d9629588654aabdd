"""The processes that an audit talks to or starts: Prefect's server and the workers."""
