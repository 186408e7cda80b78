"""Training on tables: approximation, classification and anomaly detection."""
