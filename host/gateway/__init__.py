"""The live service: receivers' messages in; positions, events, history and integrations out."""
