"""The files that an audit writes."""
