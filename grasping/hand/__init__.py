"""Dexterous grasps that keep off forbidden parts."""
