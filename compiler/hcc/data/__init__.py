"""Readers of users' tables and taxonomies."""
