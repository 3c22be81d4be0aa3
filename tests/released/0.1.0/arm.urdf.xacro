<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="forearm" default="0.25"/>
  <link name="stand"/>
  <link name="link1"/>
  <joint name="joint1" type="revolute"><parent link="stand"/><child link="link1"/><origin xyz="0 0 1.3"/>
    <axis xyz="0 -1 0"/><limit lower="-2.5" upper="2.5" effort="20" velocity="1"/></joint>
  <link name="link2"/>
  <joint name="joint2" type="revolute"><parent link="link1"/><child link="link2"/><origin xyz="0 0 0"/>
    <axis xyz="-1 0 0"/><limit lower="-2.5" upper="2.5" effort="20" velocity="3"/></joint>
  <link name="link3"/>
  <joint name="joint3" type="revolute"><parent link="link2"/><child link="link3"/><origin xyz="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.5" upper="2.5" effort="20" velocity="3"/></joint>
  <link name="link4"/>
  <joint name="joint4" type="revolute"><parent link="link3"/><child link="link4"/><origin xyz="0 0 -0.32"/>
    <axis xyz="0 -1 0"/><limit lower="-2.5" upper="2.5" effort="20" velocity="3"/></joint>
  <link name="link5"/>
  <joint name="joint5" type="revolute"><parent link="link4"/><child link="link5"/><origin xyz="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.5" upper="2.5" effort="20" velocity="3"/></joint>
  <link name="link6"/>
  <joint name="joint6" type="revolute"><parent link="link5"/><child link="link6"/><origin xyz="0 0 -$(arg forearm)"/>
    <axis xyz="0 1 0"/><limit lower="-2.5" upper="2.5" effort="20" velocity="3"/></joint>
  <link name="link7"/>
  <joint name="joint7" type="revolute"><parent link="link6"/><child link="link7"/><origin xyz="0 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-2.5" upper="2.5" effort="20" velocity="3"/></joint>
  <link name="tool"/>
  <joint name="mount" type="fixed"><parent link="link7"/><child link="tool"/><origin xyz="0 0 -0.1"/></joint>
  <link name="finger"/>
  <joint name="finger" type="prismatic"><parent link="link7"/><child link="finger"/>
    <axis xyz="1 0 0"/><limit lower="0" upper="0.04" effort="20" velocity="0.2"/></joint>
</robot>
