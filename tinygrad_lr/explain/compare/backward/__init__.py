"""The backward stage: which gradients are wrong, and which slip gives the learner's numbers.

Read it in this order: faulty_sweep (making a slip), slips, point (right or wrong), grades (wrong or
inherited) and search (which slip).
"""
