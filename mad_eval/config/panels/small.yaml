# The default: needs no token and fits a laptop. The cheapest is the first to check the lead.
agents:
  - ibm-granite/granite-3.3-2b-instruct
  - ibm-granite/granite-4.0-350m
  - allenai/OLMo-2-0425-1B-Instruct
