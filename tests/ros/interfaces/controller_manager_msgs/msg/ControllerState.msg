string name
string state
string type
string[] required_command_interfaces
