"""`agentkit chat`: one controller, with a live view for terminals and a plain one."""
