DOCUMENTATION = r"""
module: relay
"""
