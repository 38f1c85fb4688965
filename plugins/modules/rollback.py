DOCUMENTATION = r"""
module: rollback
"""
