DOCUMENTATION = r"""
module: audit
"""
