"""Selectors: which terms to keep at each size. `autofs.methods.register` shows how to add one."""
