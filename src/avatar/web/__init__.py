"""What our two servers share: who may come in, TLS, and the look of their plain pages."""
