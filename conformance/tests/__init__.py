"""Tests of the suite itself: above all, that it can fail."""
