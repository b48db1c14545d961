"""A server on loopback that stands between the engine and a model that is not Anthropic's.

`server.py` listens. `chat.py` has a Chat Completions server answer, through `request.py` on the way
out and `reply.py` on the way back. `relay.py` passes a request to a server that needs no
translation. Both send less than the engine does, by `trimming.py`.
"""
