output: {directory: out}
checkpoint: {resume: false}
averages:
  potential: {fields: [phi], start: {steps: 384}}
  line: {fields: [phi, n_e, n_i], start: {steps: 384}, region: {y: centre}}
