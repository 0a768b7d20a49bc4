"""What the tests are made of: drivers for both implementations, and a model that trusts neither."""
