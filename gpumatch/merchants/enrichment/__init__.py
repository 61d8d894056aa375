"""The category, website, town and region that go with each descriptor's merchant."""
