# Copy this file, add the parameters that you need (docs/reference.md), and launch with params_file:=YOUR_COPY.
# Its values win over the launch arguments of the same name.
/**:
  ros__parameters:
    max_age: 0.25
