"""gym-pusht as a robot behind the daemon. It needs only the client's dependencies and gym-pusht itself."""
