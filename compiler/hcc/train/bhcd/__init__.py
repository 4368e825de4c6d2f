"""BHCD: a binary tree of classes whose branches may end in decision DAGs."""
