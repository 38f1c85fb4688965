DOCUMENTATION = r"""
module: remediate
"""
